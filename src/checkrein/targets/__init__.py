"""What agents change through the gate. No target knows another."""
