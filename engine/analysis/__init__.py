"""What a finite chain does: its classes, long run, balance, hitting times and mixing."""
