"""CardInfo about devices that do not depend on the framework."""
