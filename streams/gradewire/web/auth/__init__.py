"""Who is calling: tokens, sign-ins, and the slowing down of guesses."""
