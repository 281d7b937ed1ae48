"""Backups: one zip file with an installation's tables, models, uploads, plugins and secret key."""

from comordo.operations.backup.archive import BackupSummary
from comordo.operations.backup.create import create_backup
from comordo.operations.backup.restore import restore_backup

__all__ = ["BackupSummary", "create_backup", "restore_backup"]
