"""Times every part against a stated baseline, in one run."""
