"""Threads, worker processes, progress bars and compilation."""
