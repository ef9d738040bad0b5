"""Reading, announcing and pruning what agents have done."""
