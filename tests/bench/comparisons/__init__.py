"""What is set against another program or a floor, and what only one interface has."""
