"""Loops in the shape in which they were timed: Intel syntax, closed by `dec r15` and `jnz`."""


def times(count, text):
    return "; ".join([text] * count)


def predictor(cpu):
    """A body that ends in a branch to `top` keeps that."""
    def predict(portent, body, *flags):
        end = "" if body.endswith(" top") else "; dec r15; jnz top"
        text = f".intel_syntax noprefix; top:; {body}{end}\n".replace("; ", "\n")
        [region] = portent.regions(text, cpu, *flags)
        return region
    return predict
