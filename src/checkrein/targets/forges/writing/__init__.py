"""Posts a review, keeps its summary current, and takes it back."""
