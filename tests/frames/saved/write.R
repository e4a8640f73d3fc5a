# Writes the files beside it. Run it from this folder, in a UTF-8 locale.
d <- data.frame(
  size = c(1.5, NA, -0.125, 1234.5),
  count = c(3L, 10L, NA, 7L),
  dose = factor(c("låg", "hög", NA, "låg"), levels = c("låg", "medel", "hög")),
  stage = factor(c("late", "early", "early", "late"), c("late", "early"), ordered = TRUE),
  note = c("None", "a, \"b\"; c", NA, "año"),
  smoker = c(TRUE, FALSE, NA, TRUE),
  row.names = c("Ana", "Bo", "Cy", "Di")
)
write.csv(d, "write.csv")
write.csv2(d, "write2.csv")
write.table(d, "write-table.txt", qmethod = "double")
write.table(d, "write-table.tsv", sep = "\t", qmethod = "double")
saveRDS(d, "frame.rds")
tibble <- data.frame(x = 1:2, day = as.Date(c("2024-02-29", NA)))
tibble$scaled <- scale(tibble$x, scale = FALSE)
tibble$answer <- addNA(factor(c("yes", NA)))
class(tibble) <- c("tbl_df", "tbl", "data.frame")
model <- lm(size ~ 1, d)
save(d, tibble, model, file = "several.RData")
saveRDS(data.frame(x = 1, x = 2, check.names = FALSE), "repeated.rds")
saveRDS(data.frame(town = "Ume\xe5"), "windows.rds", version = 2)
saveRDS(diag(2), "matrix.rds")
