"""The machine's instructions. Each is a row of (code, out, rows, length, a, a_row, b, b_row, b_step, c).

An instruction fills `rows` rows of `length` numbers, one after another from `out`. Row r of an operand starts at
a + r * a_row, and is contiguous; only b may instead repeat one number along the row (b_step 0).
"""

WIDTH = 10

# out = a ∘ b. The comparisons give 1 or 0, and GATE gives a where b > 0, else 0.
ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, GREATER, GATE, TANH_SLOPE = range(8)
# out = f(a)
COPY, SQRT, EXP, TANH, SIN, COS, ERF, LOG, LOG1P = range(8, 17)
# One number for each row of a.
SUM, LARGEST = 17, 18
# out[i] = the number at address indices[a + i].
GATHER = 19
# Matrix products over c terms.
# COMBINE: out row r = the sum over k of (row k of a) times b[r * b_row + k * b_step].
# DOTS: out[r, i] = (row r of a) · (row i of b).
COMBINE, DOTS = 20, 21
