from kilonet.cli import main

main()
