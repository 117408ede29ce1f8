"""The tape: a tiny network's step, recorded once from PyTorch and then replayed in compiled code.

Nearly all the time of such a step goes on dispatching its ops. The tape knows those ops, and no models.
`recording` watches one call, `lowering` turns each op into arithmetic on values, `assembly` lays that out as
instructions over one array, and `machine` runs them. Labs use `program`.
"""
