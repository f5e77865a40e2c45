"""Paired races against a mixed field: how many places our calls gain on other ways of racing."""
