from spindle.cli import main

main()
