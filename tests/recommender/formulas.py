"""Reference implementations for tests and benchmarks: the papers' formulas, in their notation, on dense matrices.

`A` is the users × items matrix, and `a` and `b` are rows of it.
"""

import numpy as np


def score_katz_eig(A, k, beta, iterations):
    U, S, Vt = np.linalg.svd(A, full_matrices=False)
    series = sum((beta / S[0] * S[:k]) ** t for t in range(1, iterations + 1))
    return U[:, :k] @ np.diag(series) @ Vt[:k]


def score_link_analysis(A, gamma, eta, iterations=3):
    B = A / A.sum(axis=1, keepdims=True) ** gamma
    UR = UR0 = eta * np.eye(len(A))
    for _ in range(iterations - 1):
        UR = B @ (A.T @ UR)
        UR = UR / UR.sum(axis=0) + UR0
    return (A.T @ UR).T


def score_ease(A, regularization):
    P = np.linalg.inv(A.T @ A + regularization * np.eye(A.shape[1]))
    return A @ (np.eye(A.shape[1]) - P / np.diag(P))


def score_item_knn(A, k, similarity, shrink=0, alpha=1, beta=0):
    if similarity == "cosine":
        norms = np.linalg.norm(A, axis=0)
        W = A.T @ A / (np.outer(norms, norms) + shrink)
    else:
        W = (A / A.sum(axis=0)).T ** alpha @ (A / A.sum(axis=1, keepdims=True)) ** alpha / A.sum(axis=0) ** beta
    np.fill_diagonal(W, 0)
    return A @ np.where(np.sort(W, axis=1)[:, [-k]] <= W, W, 0)


def compute_user_similarity(a, b, similarity, is_ratings, center=False, h=2):
    co_rated = (a != 0) & (b != 0)
    a_deviations, b_deviations = (np.where(row != 0, row - row[row != 0].mean(), 0) for row in (a, b))
    x, y = (a_deviations, b_deviations) if center else (a, b)
    match similarity:
        case "jaccard":
            return co_rated.sum() / ((a != 0) | (b != 0)).sum()
        case "minkowski":
            return 1 / (1 + (np.abs(x - y) ** h).sum() ** (1 / h))
        case "pearson":
            x, y = (a_deviations[co_rated], b_deviations[co_rated]) if is_ratings else (a - a.mean(), b - b.mean())
    norm = np.linalg.norm(x) * np.linalg.norm(y)
    return x @ y / norm if norm else 0


def score_user_knn(A, k, similarity, is_ratings, equal_weights=False, **options):
    means = A.sum(axis=1) / (A != 0).sum(axis=1)
    scores = np.zeros(A.shape)
    for user, a in enumerate(A):
        similarities = {
            other_user: compute_user_similarity(a, b, similarity, is_ratings, **options)
            for other_user, b in enumerate(A)
            if other_user != user
        }
        nearest = sorted(
            (other_user for other_user in similarities if similarities[other_user]), key=similarities.get, reverse=True
        )[:k]
        for item in range(A.shape[1] if nearest else 0):  # A user without neighbours gets no scores.
            votes = [
                (1 if equal_weights else similarities[other_user], A[other_user, item] - means[other_user])
                for other_user in nearest
                if A[other_user, item]
            ]
            if is_ratings:
                total_weight = sum(abs(weight) for weight, _ in votes) or 1
                scores[user, item] = means[user] + sum(weight * deviation for weight, deviation in votes) / total_weight
            else:
                scores[user, item] = sum(weight for weight, _ in votes)
    return scores


def compute_content_profile(a, features, is_ratings):
    history_features = features[a != 0]
    if not is_ratings:
        return a @ features / a.sum()
    deviations = a[a != 0] - a[a != 0].mean()
    profile = deviations @ history_features / np.maximum((history_features != 0).sum(axis=0), 1)
    return profile if np.abs(profile).max() > 1e-9 else history_features.mean(axis=0)
