C-1: There is one clear subject, to the right of the centre.
C-2: The left third is calm and empty, so that a headline can go there.
C-3: The colours are mostly deep teal, warm sand and white.
C-4: There are no words, letters, logos or watermarks.
