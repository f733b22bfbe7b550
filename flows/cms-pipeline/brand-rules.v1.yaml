B-1: Speak to the reader as "you", in a warm and plain voice.
B-2: Use no hype, such as "revolutionary", "game-changing" or "best-in-class", and no exclamation marks.
B-3: Say "customers", never "users", and "sign in", never "log in".
B-4: Do not name or disparage a competitor.
B-5: Promise no medical, legal or financial result.
