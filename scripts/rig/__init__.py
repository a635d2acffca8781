# SPDX-License-Identifier: GPL-2.0
"""Builds objpool for a kernel, and runs it in a guest."""
