"""What a reviewer is shown beside the diff, and what it may look up."""
