"""What an agent's descriptor implements, and the parts that it is written with. Read `descriptor.py` first."""
