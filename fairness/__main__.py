from fairness.cli import main

main()
