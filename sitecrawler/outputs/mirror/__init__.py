"""The offline copy in `mirror/`. Reader processes import `copies`, `page` and `places`, which need no job."""
