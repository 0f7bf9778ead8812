cpdef object run(
    object function, tuple arguments, dict keywords, str stop=*, object written=*, bint adopts=*
)
