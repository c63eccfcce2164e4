"""Trials of what a host relies on: crashes, full disks, long concurrent use and memory."""
