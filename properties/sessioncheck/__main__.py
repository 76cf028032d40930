from sessioncheck.cli import main

main()
