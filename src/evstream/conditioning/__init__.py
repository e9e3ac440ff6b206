"""What every stream goes through before an algorithm sees it: time order, thinning and noise filters."""
