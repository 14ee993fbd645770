# No teacher. Any model can be one: teacher=timm.
