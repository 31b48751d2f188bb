from vodbench.cli import main

main()
