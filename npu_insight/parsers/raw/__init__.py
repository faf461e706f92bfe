"""Raw msprof captures (`PROF_*` folders), decoded without the vendor's tools."""
