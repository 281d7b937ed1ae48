"""`comordo restore`: fills a new installation from a backup."""

from comordo.management.commands.backup import Command as BackupCommand
from comordo.operations import backup


class Command(BackupCommand):
    help = "Fill a new installation from a backup. Its database and storage may differ from the original's."
    operation = staticmethod(backup.restore_backup)
