from ktmodels.cli import main

main(prog_name="masterylens")
