"""The embedded model: download its weights, convert them, and serve them on loopback."""
