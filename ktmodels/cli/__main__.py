from ktmodels.cli import main

main()
