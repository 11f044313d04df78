"""What only repeating the whole fit can tell."""
