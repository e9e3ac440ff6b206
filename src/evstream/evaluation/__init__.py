"""What every task is scored and reported with."""
