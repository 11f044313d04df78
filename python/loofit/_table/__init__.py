"""Reads X as users hold it: frames of any library, with labels, dates and gaps."""
