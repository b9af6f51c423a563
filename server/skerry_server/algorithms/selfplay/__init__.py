"""Games: two ways to improve a player, and the rivals that they meet."""
