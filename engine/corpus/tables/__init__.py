"""Read files whose text is in one of several columns or fields, and infer each column's role."""
