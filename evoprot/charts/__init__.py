"""What each plot shows, written once: `evoprot.plots` and the reports both draw these."""
