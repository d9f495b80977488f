"""From an error's text to the APIs that reach its operator. `show` and the site's explorer share it."""
