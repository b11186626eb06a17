"""Facts: short statements that outlive a context, whether someone typed them or a checkpoint found them."""
