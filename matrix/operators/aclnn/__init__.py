"""Reads what each aclnn call accepts from checkouts of CANN, both from its page and from its C++."""
