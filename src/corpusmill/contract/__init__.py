"""What a stage is: how it declares its work, and the tables that stages hand to each other."""
