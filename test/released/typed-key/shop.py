def pay(amount: int):
    return amount
