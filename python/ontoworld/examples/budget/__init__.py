"""If the budget rises 10%, what happens to sales?"""
