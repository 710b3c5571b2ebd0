def explain_mistake(error):
    return error
