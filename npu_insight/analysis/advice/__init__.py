"""The advisors: which calls and kernels to change, and how."""
