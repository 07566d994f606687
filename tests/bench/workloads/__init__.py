"""Features, each written once and run through every interface."""
