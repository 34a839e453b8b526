"""The masking methods themselves. `privex.masking.registry` lists them."""
