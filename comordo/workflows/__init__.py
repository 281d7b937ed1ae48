"""Operations that span several apps. Pages, API endpoints, commands and jobs call these functions."""
