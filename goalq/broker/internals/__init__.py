"""All the code that uses private parts of Celery or kombu. Check this folder when either is upgraded."""
