"""Probing the APIs that several processes must call together, each on a card of its own."""
